//! The `eval-action` binary.

fn main() -> std::process::ExitCode {
    eval_action::cli::main()
}
