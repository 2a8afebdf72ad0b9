//! The shared library that programs load. It is one library so that all front ends share one core.

#[used]
#[unsafe(link_section = ".init_array")]
static ON_LOAD: extern "C" fn() = on_load;

#[used]
#[unsafe(link_section = ".fini_array")]
static ON_EXIT: extern "C" fn() = on_exit;

extern "C" fn on_load() {
    std::panic::set_hook(Box::new(|panic| {
        eprintln!("offload: internal error, which is a bug in the runtime: {panic}")
    }));
    libomptarget::on_load();
}

extern "C" fn on_exit() {
    libacctarget::on_exit();
    libomptarget::on_exit();
}
