//! Test doubles of the CUDA and HIP drivers.
