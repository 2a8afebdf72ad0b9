# Defines offload::offload, the runtime with its headers, and offload::command, the `offload` command.

get_filename_component(_offload_prefix "${CMAKE_CURRENT_LIST_DIR}" REALPATH)
get_filename_component(_offload_prefix "${_offload_prefix}/../../.." ABSOLUTE)
set(offload_LIBRARY_DIR "${_offload_prefix}/lib/offload")

if(NOT TARGET offload::offload)
  # The run path is a link option so that it outlasts installation: without it, the loader would find LLVM's runtime.
  add_library(offload::offload INTERFACE IMPORTED)
  set_target_properties(offload::offload PROPERTIES
    INTERFACE_INCLUDE_DIRECTORIES "${offload_LIBRARY_DIR}/include"
    INTERFACE_LINK_OPTIONS "-L${offload_LIBRARY_DIR};LINKER:-rpath,${offload_LIBRARY_DIR}"
    INTERFACE_LINK_LIBRARIES "-Wl,--push-state,--no-as-needed,-loffload,--pop-state")

  add_executable(offload::command IMPORTED)
  set_target_properties(offload::command PROPERTIES IMPORTED_LOCATION "${_offload_prefix}/bin/offload")
endif()

unset(_offload_prefix)
