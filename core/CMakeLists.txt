file(GLOB sources CONFIGURE_DEPENDS *.c)
cells_add_library(cells cells ${sources})
target_link_libraries(cells PRIVATE OpenMP::OpenMP_C m)
