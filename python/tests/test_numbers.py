"""Numbers that a binding's type does not hold, in calls that reuse a plan."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import kernbind as kb

INCREMENT = """
kernel void k(int a_length, global int *a) {
    int i = get_global_id(0);
    if (i < a_length) a[i] += 1;
}
"""


@pytest.mark.parametrize("count", [2, 70_001])
def test_a_pointer_refuses_in_any_call_what_it_would_cut_short(device, count):
    kernel, a = kb.Kernel(INCREMENT), np.arange(count)
    for _ in range(2):
        assert_array_equal(kernel.run({"a": a}, device=device)["a"], a + 1)
    a[-1] = 2**40 + 5
    for source in [a, kb.array(a, device)]:
        with pytest.raises(kb.BindingError, match="holds 1099511627781"):
            kernel.run({"a": source}, device=device)


def test_a_binding_that_reads_other_numbers_warns(device, caplog):
    kernel = kb.Kernel("#bind point a int\n#bind point &!b int\n@KERNEL { @b = @a; }")
    kernel.run({"a": np.array([1, 2])}, device=device)
    assert "holds" not in caplog.text
    kernel.run({"a": np.array([1, 2**40])}, device=device)
    assert "`a` holds 1099511627776" in caplog.text


def test_integers_that_are_left_alone_keep_every_bit(device):
    kernel = kb.Kernel("#bind point &a\n@KERNEL { if (@elemnum == 0) @a = 1; }")
    for last, dtype in [(7, "f8"), (2**53 + 1, "i8"), (8, "f8")]:
        out = kernel.run({"a": np.array([5, last])}, device=device)["a"].numpy()
        assert (out.dtype, out.tolist()) == (dtype, [1, last])
