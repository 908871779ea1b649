-- So that withdrawing a field's fact reads only the notes that may state it too.
CREATE INDEX entries_with_fields ON entries (namespace) WHERE instr(content, '::');
