//! What can go wrong in loading PTX.

/// Why registered PTX cannot be used.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the messages say it")]
pub enum LoadError {
    #[error(transparent)]
    Core(#[from] liboffload::Error),

    #[error("the host's and the GPU's lists of kernels and variables differ in length; build all of the program again")]
    MismatchedTables,

    #[error("the declared '{name}' has {host} bytes on the host but {device} on the GPU; define it once for both")]
    VariableSize { name: String, host: usize, device: usize },

    #[error(
        "the program's PTX is registered as version {library}.{format}, and gcc 16's 3.1 is the newest that this runtime \
         knows; build it with a gcc from 12 to 16, or set OFFLOAD_DEVICE_KINDS=cpu"
    )]
    NewerVersion { library: u16, format: u16 },

    #[error(
        "the program's PTX has {bytes} bytes of OpenMP settings, where gcc 13 to 16 have 16; build it with one of those, \
         or set OFFLOAD_GCC_OPENMP=libgomp"
    )]
    UnknownSettings { bytes: usize },
}
