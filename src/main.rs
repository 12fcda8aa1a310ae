//! The `eval-action` binary.

/// Reading rows and results is mostly small allocations, at which the system's allocator is slower.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    eval_action::cli::main()
}
