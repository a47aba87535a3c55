"""Names in every encoding."""

import numpy as np
import pandas as pd
import pytest

from cdarel.inputs import read_responses
from cdarel.support.errors import CdarelError

NAMES = {
    "gbk": "王伟 李娜 张敏 刘洋 陈静 杨帆",
    "cp1251": "Иванов Петрова Сидоров Кузнецова Смирнов Попова",
    "cp1252": "Søren Bjørn Åse Kjær Jørgen Mærsk",
    "cp1250": "Łukasz Wójcik Dąbrowska Zieliński Żaneta Woźniak",
    "shift_jis": "佐藤さくら 鈴木ひろし 高橋あおい 田中はると 伊藤ゆい 渡辺そうた",
}


@pytest.mark.parametrize("legacy", NAMES)
@pytest.mark.parametrize("encoding", [None, "utf-8", "utf-8-sig", "utf-16"])
def test_names_survive(legacy, encoding, quiz, write, same):
    names = [f"{name} {n}" for n in range(5) for name in NAMES[legacy].split()]
    path = write(quiz.responses.set_axis(names).to_csv(), encoding=encoding or legacy)
    ticks = write(quiz.qmatrix.map(lambda mark: "✓" * mark).to_csv(), "q.csv", encoding or "utf-8")
    for given in (None, legacy):
        assert same(path, ticks, encoding=given)[0].examinees.tolist() == names


def test_a_name_that_two_encodings_read_differently_is_not_guessed(write):
    path = write("id,item1\nLuca Foà,1\nAnna Conti,0\n", encoding="cp1252")
    with pytest.raises(CdarelError, match=r"'Foà' in cp1252.*--encoding"):
        read_responses(path)
    assert read_responses(path, encoding="cp1252").examinees[0] == "Luca Foà"


def test_a_few_turkish_names_among_many_answers(write):
    names = ["Ayşe Yılmaz", "Emre Kılıç", "Ali Kaya", "İbrahim Doğan", "Oğuz Yıldırım"]
    frame = pd.DataFrame(np.eye(5, 40, dtype=int), pd.Index(names, name="name"))
    path = write(frame.add_prefix("item").to_csv(), encoding="cp1254")
    assert read_responses(path).examinees.tolist() == names


def test_an_accent_far_down_the_file(write):
    path = write("id,item1\n" + "".join(f"p{n},{n % 2}\n" for n in range(40_000)) + "René,1\n")
    assert read_responses(path).examinees[-1] == "René"
