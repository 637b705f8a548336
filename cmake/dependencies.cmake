# Header-only dependencies: the system's where it has them, else those inside Python build requirements.

# Defines `target` from the headers at `subfolder` of the Python package `package`.
function(liftwood_headers_from_python target package subfolder)
  find_package(Python REQUIRED COMPONENTS Interpreter)
  execute_process(
    COMMAND "${Python_EXECUTABLE}" -c
            "import importlib.util as u; print(u.find_spec('${package}').submodule_search_locations[0])"
    OUTPUT_VARIABLE folder OUTPUT_STRIP_TRAILING_WHITESPACE RESULT_VARIABLE failed ERROR_QUIET)
  if(failed)
    message(FATAL_ERROR "${target} was not found. Install it, or `pip install ${package}`.")
  endif()
  add_library(${target} INTERFACE IMPORTED GLOBAL)
  target_include_directories(${target} INTERFACE "${folder}/${subfolder}")
endfunction()

if(WIN32)
  message(FATAL_ERROR "Liftwood builds on Linux and macOS. On Windows, use WSL.")
endif()

find_package(Threads REQUIRED)

find_package(xsimd 14 QUIET)
if(NOT xsimd_FOUND)
  liftwood_headers_from_python(xsimd pythran .)
endif()

find_package(nlohmann_json 3.11 QUIET)
if(NOT nlohmann_json_FOUND)
  liftwood_headers_from_python(nlohmann_json::nlohmann_json nlohmann_json include)
endif()
