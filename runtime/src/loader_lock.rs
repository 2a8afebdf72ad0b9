//! The symbol that [`frontend::loader::with_lock`] looks up. The runtime does not use it, but programs may.

#![expect(deprecated, reason = "it serves a deprecated function")]

std::arch::global_asm!(
    ".globl offload_locked_resolver",
    ".type offload_locked_resolver, @gnu_indirect_function",
    ".symver offload_locked_resolver, __offload_with_loader_lock@@VERS1.0",
    "offload_locked_resolver:",
    frontend::abi::tail_call_asm!(),
    sym frontend::loader::run_pending,
);
