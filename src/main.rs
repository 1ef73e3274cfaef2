fn main() -> std::process::ExitCode {
    // SAFETY: no other thread has started.
    unsafe { bothways::git::trust_objects() };
    bothways::cli::main()
}
