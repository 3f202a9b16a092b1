file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
target_sources(cells PRIVATE ${sources})
