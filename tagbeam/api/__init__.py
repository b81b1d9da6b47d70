"""What `import tagbeam` offers."""
