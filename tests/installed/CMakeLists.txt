cmake_minimum_required(VERSION 3.18)
project(saxpy C)

find_package(offload 0.1 REQUIRED)

set(OFFLOADING -fopenmp -fopenmp-targets=x86_64-pc-linux-gnu)
add_executable(saxpy saxpy.c)
target_compile_options(saxpy PRIVATE ${OFFLOADING})
target_link_options(saxpy PRIVATE ${OFFLOADING})
target_link_libraries(saxpy PRIVATE offload::offload)
install(TARGETS saxpy)

add_custom_target(record ALL COMMAND offload::command record --quiet -o saxpy.trace -- $<TARGET_FILE:saxpy>)
