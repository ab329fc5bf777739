"""How long tk takes to compile, beside other compilers. See docs/benchmarks.md."""
