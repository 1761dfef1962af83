fn main() {
    // The folder is embedded, and the compiler can't see a file added to it.
    println!("cargo::rerun-if-changed=../../languages");
}
