import os
import time

from generator.workers import map_isolated


def test_a_call_that_crashes_or_hangs_costs_only_its_own_result():
    def square(number):
        if number == 2:
            os._exit(1)
        time.sleep(60 * (number == 5))
        return number**2

    results = dict(map_isolated(square, range(7), jobs=2, seconds=4))
    assert results == {0: 0, 1: 1, 2: None, 3: 9, 4: 16, 5: None, 6: 36}
