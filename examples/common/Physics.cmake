# example_add_physics(program source REALS float double [ISAS avx2 avx512] [FUSE])
#
# Compiles the source for each real: portably, for each of the ISAS on x86-64, and with nvcc. See
# physics.h. Fused operations change the bits, so a CPU has them only with FUSE, or with AVX-512,
# whose bits differ anyway.
option(CELLS_PROGRAMS_SIMD "Compile the programs' physics for AVX2 and AVX-512 too" ON)

function(example_add_physics program source)
  cmake_parse_arguments(PARSE_ARGV 2 arg FUSE "" "REALS;ISAS")
  set(flags_portable -fno-trapping-math -ffp-contract=$<IF:$<BOOL:${arg_FUSE}>,fast,off>)
  set(flags_avx2 ${flags_portable} -mavx2 -mfma)
  set(flags_avx512 -fno-trapping-math -ffp-contract=fast -mavx2 -mfma -mavx512f -mavx512dq
                   -mavx512bw -mavx512vl -mprefer-vector-width=512)
  set(type_float CELLS_F32)
  set(type_double CELLS_F64)
  set(variants portable)
  if(CELLS_PROGRAMS_SIMD AND CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    list(APPEND variants ${arg_ISAS})
  endif()
  if(CELLS_CUDA)
    list(APPEND variants cuda)
    file(CONFIGURE OUTPUT physics.cu CONTENT "#include \"${CMAKE_CURRENT_SOURCE_DIR}/${source}\"\n")
  endif()

  set(declarations "")
  set(table "")
  foreach(real IN LISTS arg_REALS)
    foreach(variant IN LISTS variants)
      set(name ${program}_${real}_${variant})
      if(variant STREQUAL cuda)
        add_library(${name} OBJECT ${CMAKE_CURRENT_BINARY_DIR}/physics.cu)
        cells_configure(${name})
        # A quotient or a root of floats is then good to 2 units in the last place.
        target_compile_options(${name} PRIVATE --prec-div=false --prec-sqrt=false --ftz=true)
        set(place "CELLS_BACKEND_CUDA, CELLS_ISA_BEST")
      else()
        add_library(${name} OBJECT ${source})
        cells_configure(${name})
        target_compile_options(${name} PRIVATE ${flags_${variant}})
        target_link_libraries(${name} PRIVATE OpenMP::OpenMP_C)
        string(TOUPPER ${variant} upper)
        set(place "CELLS_BACKEND_CPU, CELLS_ISA_${upper}")
      endif()
      target_compile_definitions(${name} PRIVATE REAL=${real} PHYSICS=${name})
      target_link_libraries(${name} PRIVATE cells::cells)
      target_link_libraries(${program} PRIVATE ${name})
      string(APPEND declarations "extern const physics ${name};\n")
      string(APPEND table "    {&${name}, ${type_${real}}, ${place}},\n")
    endforeach()
  endforeach()

  file(CONFIGURE OUTPUT variants.c CONTENT "#include \"examples/common/physics.h\"
${declarations}const physics_variant physics_variants[] = {\n${table}    {0}};\n")
  target_sources(${program} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/variants.c)
  target_link_libraries(${program} PRIVATE OpenMP::OpenMP_C)
endfunction()

# example_add_for_each_real(program source function)
#
# Compiles the source twice, with REAL as float and as double. It defines FUNCTION, in capitals,
# which becomes function_float or function_double.
function(example_add_for_each_real program source function)
  string(TOUPPER ${function} macro)
  foreach(real float double)
    set(name ${function}_${real})
    add_library(${name} OBJECT ${source})
    cells_configure(${name})
    target_compile_definitions(${name} PRIVATE REAL=${real} ${macro}=${name})
    target_link_libraries(${name} PRIVATE example_common)
    target_link_libraries(${program} PRIVATE ${name})
  endforeach()
endfunction()
