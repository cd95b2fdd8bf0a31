import pytest

import topicflow


@pytest.mark.parametrize(
    "text",
    [
        "การจัดส่งช้ามากและกล่องก็เสียหาย",
        "எனது அட்டை இன்னும் வரவில்லை உடனே அனுப்புங்கள்",
        "मेरा कार्ड अभी तक नहीं आया।",
        "ការដឹកជញ្ជូនយឺតណាស់ហើយប្រអប់ខូច",
        "«L’article» n’est qu’à l’entrepôt…",
    ],
)
def test_words_of_any_script_count(save_csv, text):
    assert topicflow.ingest(save_csv([["name", "review"], ["Asha Rao", text]])).text[0] == text
