"""The learners behind `sparring train`, and the files that they save."""
