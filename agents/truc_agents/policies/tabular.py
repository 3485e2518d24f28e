MANIFEST="solution.json"
