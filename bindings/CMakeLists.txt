execute_process(COMMAND "${Python_EXECUTABLE}" -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

file(GLOB binding_sources CONFIGURE_DEPENDS *.cpp)
nanobind_add_module(_core NB_STATIC NB_SUPPRESS_WARNINGS NOSTRIP ${binding_sources})
target_include_directories(_core PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(_core PRIVATE liftwood)

if(SKBUILD)
  set(package_folder ${CMAKE_CURRENT_BINARY_DIR}/liftwood)
else()
  set(package_folder ${PROJECT_SOURCE_DIR}/python/liftwood)  # a developer's build runs from the checkout
endif()
set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package_folder})
nanobind_add_stub(core_stub MODULE _core OUTPUT ${package_folder}/_core.pyi PYTHON_PATH ${package_folder}
                  DEPENDS _core)

install(TARGETS _core LIBRARY DESTINATION liftwood COMPONENT python)
install(FILES ${package_folder}/_core.pyi DESTINATION liftwood COMPONENT python)
