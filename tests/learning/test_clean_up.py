import numpy as np

from rkseg.learning._clean_up import remove_doubt


def test_only_what_is_both_small_and_doubtful_goes_and_to_the_class_around_it():
    found, confident = np.zeros((3, 30, 60), np.uint8), np.zeros((3, 30, 60), bool)
    found[:, 2:14, 2:14] = 1  # Doubtful, and the largest
    found[:, 2:10, 20:28] = 1  # Doubtful, and of an ordinary size
    found[1, 20, 3:5], confident[1, 20, 3] = 1, True  # Tiny, and sure
    found[:, 16:28, 40:56] = 2
    expected = found.copy()
    found[1, 20, 20:22] = found[1, 22, 48] = 1  # Specks, in the background and in class 2
    remove_doubt(found, confident)
    np.testing.assert_array_equal(found, expected)
