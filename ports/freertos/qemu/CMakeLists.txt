# FreeRTOS for QEMU's mps2-an386, as libraries that `cargo xtask run` links each program with.
cmake_minimum_required(VERSION 3.15)
project(mps2 C)
add_compile_options(-O2 -ffunction-sections -fdata-sections -Wall -Wextra -Werror)

add_library(freertos_config INTERFACE)
target_include_directories(freertos_config INTERFACE .)
set(FREERTOS_PORT GCC_ARM_CM4F CACHE STRING "")
set(FREERTOS_HEAP 4 CACHE STRING "")
add_subdirectory(${FREERTOS_KERNEL_PATH} kernel)
add_subdirectory(.. port)

set(boards ../../../boards/kernel/src)
add_library(board STATIC board.c ../../qemu/launch.c ${boards}/support.c ${boards}/time.c)
target_include_directories(board PRIVATE ../../qemu)
target_link_libraries(board PRIVATE bomp_freertos)
add_dependencies(board pstat_freertos)
