haul_add_web_program(haul_bench_web subject.c)
target_link_options(haul_bench_web PRIVATE --no-entry -sEXPORTED_RUNTIME_METHODS=ccall)
