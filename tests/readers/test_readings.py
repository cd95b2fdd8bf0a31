import topicflow
from topicflow.readers.readings import collect_readings


def test_a_reading_gives_the_settings_that_read_a_later_file_the_same_way(save):
    header = "Ticket ID,Body,Created at\n"
    with collect_readings() as readings:
        topicflow.ingest([save("a.csv", header + "7,My card is late,25/03/2024\n"), save("b.txt", "Prose")])
    (reading,) = readings
    assert (reading.text, reading.id, reading.date_order) == (["Body"], "Ticket ID", "day-first")

    later = topicflow.ingest(save("c.csv", header + "8,404,04/03/2024\n"), **reading.as_settings())
    meta = {"Ticket ID": "8", "Created at": "04/03/2024"}
    assert later.to_dict("records") == [{"id": "8", "text": "404", "date": "2024-03-04", "meta": meta}]
