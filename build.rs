fn main() {
    // These folders are embedded, and the compiler can't see a file added to one.
    for folder in ["migrations", "models", "web"] {
        println!("cargo::rerun-if-changed={folder}");
    }
}
