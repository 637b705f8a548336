from liftwood.cli import main

main()
