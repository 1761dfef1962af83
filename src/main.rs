use std::process::ExitCode;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[allow(unsafe_code)]
fn main() -> ExitCode {
    // SAFETY: nothing has run yet.
    unsafe { evenkeel_engine::kernels::disable_candle_pool() };
    evenkeel::cli::run()
}
