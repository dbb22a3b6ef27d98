import pytest

from tarazu.pipeline.inputs.encoding import narrow_encoding

FOREIGN = {
    "gbk": "今天的天气很好，我们去公园散步，然后在图书馆里读书。",
    "big5": "今天的天氣很好，我們去公園散步，然後在圖書館裡讀書。",
    "euc-jp": "今日は天気がよいので、公園を散歩してから図書館で本を読みます。",
    "shift-jis": "今日は天気がよいので、公園を散歩してから図書館で本を読みます。",
    "euc-kr": "오늘은 날씨가 좋아서 공원을 산책하고 도서관에서 책을 읽습니다.",
    "cp1251": "Сегодня хорошая погода, и мы гуляем в парке.",
    "cp1253": "Σήμερα ο καιρός είναι καλός και περπατάμε στο πάρκο.",
}


@pytest.mark.parametrize("encoding", FOREIGN)
def test_another_script_is_not_taken_for_persian(encoding):
    data = FOREIGN[encoding].encode(encoding)
    with pytest.raises(UnicodeDecodeError):
        data.decode(narrow_encoding(data))


@pytest.mark.parametrize(
    "text", ["كتاب", "«پژوهش\u200cهاي گذشته» چه شد؟", "قيمت دلار، امروز؛ café در تهران …"]
)
def test_short_persian_is_windows_1256(text):
    assert narrow_encoding(text.encode("cp1256")) == "cp1256"
