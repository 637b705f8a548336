cmake_minimum_required(VERSION 3.22)
project(embed LANGUAGES C CXX)

find_package(liftwood 0.1 REQUIRED)

add_executable(embed embed.cpp)
target_link_libraries(embed PRIVATE liftwood::liftwood)

add_executable(score_in_c score.c)
target_link_libraries(score_in_c PRIVATE liftwood::c)
