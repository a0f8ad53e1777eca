# Add this directory after your FreeRTOS-Kernel tree, and link bomp_freertos. It turns OpenMP on.
cmake_minimum_required(VERSION 3.15)
project(bomp_freertos C)

if(NOT TARGET freertos_kernel)
    message(FATAL_ERROR "There is no target freertos_kernel: add your FreeRTOS-Kernel tree first")
endif()
find_package(bomp 0.1 CONFIG REQUIRED)

add_library(bomp_freertos STATIC bomp_freertos.c)
target_include_directories(bomp_freertos PUBLIC .)
target_link_libraries(bomp_freertos PUBLIC bomp::bomp freertos_kernel)

# What the crate in pstat/ calls.
add_library(pstat_freertos STATIC EXCLUDE_FROM_ALL pstat/pstat_freertos.c)
target_link_libraries(pstat_freertos PUBLIC freertos_kernel)
