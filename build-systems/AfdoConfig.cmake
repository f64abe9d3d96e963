# The CMake package of afdo-tools.
# Copyright (C) 2026 The afdo-tools authors.  See the file COPYING3.
#
#   find_package(Afdo)
#   afdo_use_profile(default.afdo)
#
# builds the targets that follow, in this folder and below it, with the profile.
# With a compiler that is no GCC, or before there is a profile, it only says so.
# It needs CMake 3.18.

find_program(AFDO_BUILD_PROGRAM afdo_build
             HINTS "${CMAKE_CURRENT_LIST_DIR}/../../../bin"
             DOC "The command afdo_build")
option(AFDO_USE_PROFILE "Optimize with the project's sampled profile" ON)
set(AFDO_REPORT "" CACHE FILEPATH "Where the afdo plugin reports what matched")
if(NOT AFDO_BUILD_PROGRAM)
  set(Afdo_FOUND FALSE)
  set(Afdo_NOT_FOUND_MESSAGE "afdo_build is not installed")
endif()

function(afdo_use_profile profile)
  get_filename_component(profile "${profile}" ABSOLUTE)
  if(NOT AFDO_USE_PROFILE)
    return()
  endif()
  if(NOT EXISTS "${profile}")
    message(WARNING "There is no ${profile}; make it with afdo_build --gcov")
    return()
  endif()

  get_property(languages GLOBAL PROPERTY ENABLED_LANGUAGES)
  list(FILTER languages INCLUDE REGEX "^(C|CXX|Fortran)$")
  foreach(language IN LISTS languages)
    if(NOT CMAKE_${language}_COMPILER_ID STREQUAL "GNU")
      message(STATUS "${profile} is not used for ${language}: it needs GCC")
      continue()
    endif()
    execute_process(
      COMMAND "${AFDO_BUILD_PROGRAM}" --print-flags "--gcov=${profile}"
              "--gcc='${CMAKE_${language}_COMPILER}' ${CMAKE_${language}_COMPILER_ARG1}"
      OUTPUT_VARIABLE flags RESULT_VARIABLE status)
    if(NOT status EQUAL 0)
      message(FATAL_ERROR "afdo_build gave no flags for ${profile}")
    endif()
    separate_arguments(flags UNIX_COMMAND "${flags}")
    if(AFDO_REPORT AND flags MATCHES "^-fplugin=")
      list(APPEND flags "-fplugin-arg-afdo-report=${AFDO_REPORT}")
    endif()

    # A build that does not optimize has no use for it.
    foreach(flag IN LISTS flags)
      string(REPLACE "," "$<COMMA>" flag "${flag}")
      set(flag "$<$<NOT:$<CONFIG:Debug>>:${flag}>")
      add_compile_options("$<$<COMPILE_LANGUAGE:${language}>:${flag}>")
      add_link_options("$<$<LINK_LANGUAGE:${language}>:${flag}>")
    endforeach()
  endforeach()
endfunction()
