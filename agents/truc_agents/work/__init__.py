"""What any long job needs: a folder that it can go on in, processes, and progress."""
