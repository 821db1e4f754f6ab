# A project of its own, which uses an installed thaw.
cmake_minimum_required(VERSION 3.22)
project(convert-model LANGUAGES CXX)

find_package(thaw 0.1 REQUIRED)

add_executable(convert-model main.cc)
target_link_libraries(convert-model PRIVATE thaw::core thaw::client)
