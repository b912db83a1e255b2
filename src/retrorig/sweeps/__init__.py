"""Many runs that differ in some settings and in their seeds."""
