"""The Spack package, which builds the checkout that it is in."""

from pathlib import Path

from spack.package import Executable, Prefix, Spec, conflicts, depends_on, license, requires, version
from spack_repo.builtin.build_systems.generic import Package


class Offload(Package):
    """Accelerator offload runtime for OpenMP and OpenACC, with a profiler and a checker of data clauses."""

    git = Path(__file__).resolve().parents[6].as_uri()

    license("Apache-2.0 WITH LLVM-exception")

    version("main", branch="main")

    depends_on("c", type="build")
    depends_on("rust@1.95:", type="build")
    # The library's symbol versions need lld.
    depends_on("llvm+lld", type="build")

    requires("platform=linux")
    requires("target=x86_64:", "target=aarch64:")
    conflicts("%gcc@:8", msg="the link step needs -fuse-ld=lld")

    def install(self, spec: Spec, prefix: Prefix) -> None:
        Executable("cargo")("xtask", "install", prefix)
