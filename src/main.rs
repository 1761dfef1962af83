use std::process::ExitCode;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    // SAFETY: nothing has run yet.
    unsafe { evenkeel::kernels::disable_candle_pool() };
    evenkeel::cli::run()
}
