-- CSV: the delimiter and the columns are found for you.
SELECT * FROM s3file.csv_load('s3://mybucket/data.csv');

-- They are ordinary columns.
SELECT name FROM s3file.csv_load('s3://mybucket/data.csv') WHERE active ORDER BY name DESC;

-- JSON: types are inferred, and nested values are jsonb.
SELECT * FROM s3file.json_load('s3://mybucket/events.jsonl');

-- XML: attributes and children are columns. A row that is not flat goes to _errors.
SELECT * FROM s3file.xml_load('s3://mybucket/books.xml', row_element => 'book', empty_as_null => true);

-- Text: one row for each line.
SELECT * FROM s3file.txt_load('s3://mybucket/messages.txt');
