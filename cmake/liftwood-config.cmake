# Defines liftwood::liftwood (C++ and C, static) and liftwood::c (C only, shared).
include(CMakeFindDependencyMacro)
find_dependency(Threads)
include("${CMAKE_CURRENT_LIST_DIR}/liftwood-targets.cmake")
