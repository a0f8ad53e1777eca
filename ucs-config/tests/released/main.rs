//! Files that release 0.1.0 read keep their values.

mod tables;

#[test]
fn each_file_has_the_values_that_the_release_gave_it() {
    let rows = include_str!("files.tsv").lines().skip(1).map(|row| row.split_once('\t').unwrap());
    assert_eq!(rows.clone().count(), 400);
    for (file, values) in rows {
        let escapes = [("\\n", "\n"), ("\\r", "\r"), ("\\t", "\t"), ("\\B", "\u{feff}")];
        let text = escapes.iter().fold(file.to_owned(), |text, (a, b)| text.replace(a, b));
        assert_eq!(tables::values(text.as_bytes()).as_deref(), Some(values), "{file}");
    }
}
