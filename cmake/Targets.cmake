# Settings that every target of this project shares. None of them reaches a dependent project.

function(cells_configure target)
  set_target_properties(${target} PROPERTIES
    C_STANDARD 11 C_STANDARD_REQUIRED ON C_EXTENSIONS OFF
    CXX_STANDARD 17 CUDA_STANDARD 17 POSITION_INDEPENDENT_CODE ON
    COMPILE_WARNING_AS_ERROR ${CELLS_WERROR})
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_definitions(${target} PRIVATE _DEFAULT_SOURCE
    $<$<BOOL:${CELLS_CUDA}>:CELLS_WITH_CUDA>
    $<$<BOOL:${CELLS_MPI}>:CELLS_WITH_MPI>
    $<$<BOOL:${CELLS_HDF5}>:CELLS_WITH_HDF5>)
  target_compile_options(${target} PRIVATE
    $<$<COMPILE_LANGUAGE:C,CXX>:-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wvla -Wformat=2
                                -fno-math-errno>
    $<$<COMPILE_LANGUAGE:C>:-Wstrict-prototypes -Wmissing-prototypes>
    $<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-Wall,-Wextra>)
  if(CELLS_SANITIZE)
    set(flags -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
    target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:C,CXX>:${flags};-g>")
    target_link_options(${target} PRIVATE ${flags})
  endif()
endfunction()

# cells_add_library(name alias sources...)
function(cells_add_library target alias)
  add_library(${target} ${ARGN})
  add_library(cells::${alias} ALIAS ${target})
  cells_configure(${target})
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
endfunction()

# cells_add_program(name sources...): built to the top of the build folder.
function(cells_add_program target)
  add_executable(${target} ${ARGN})
  cells_configure(${target})
  set_target_properties(${target} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  target_link_libraries(${target} PRIVATE cells::cells m)
endfunction()
