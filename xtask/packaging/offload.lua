-- An Lmod module file. It finds the installation from its own place, in PREFIX/share/modulefiles/offload.

whatis("Name: offload")
whatis("Version: @VERSION@")
whatis("Description: Accelerator offload runtime for OpenMP and OpenACC")
help("Run a program on it with `offload run -- PROGRAM`, or profile one with `offload record`. See `man offload`.")

local prefix = myFileName():gsub("/share/modulefiles/offload/[^/]+$", "")

-- LD_LIBRARY_PATH is left alone, so that only the programs that ask for this runtime get it.
prepend_path("PATH", pathJoin(prefix, "bin"))
prepend_path("PKG_CONFIG_PATH", pathJoin(prefix, "lib/pkgconfig"))
prepend_path("CMAKE_PREFIX_PATH", prefix)
