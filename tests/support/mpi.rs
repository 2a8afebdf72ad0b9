//! Open MPI and MPICH.

/// It talks over shared memory and the loopback interface only, with more ranks than processors.
pub(crate) const MPIRUN: &str = "mpirun --allow-run-as-root --oversubscribe --bind-to none --mca pml ob1 \
    --mca btl self,vader --mca oob_tcp_if_include lo --mca plm_rsh_agent false";

pub(crate) const MPI_FLAGS: [&str; 2] = ["-isystem/usr/lib/x86_64-linux-gnu/openmpi/include", "-lmpi"];

pub(crate) const MPICH_FLAGS: [&str; 2] = ["-isystem/usr/include/x86_64-linux-gnu/mpich", "-lmpich"];
