"""`tracecp doctor` on the machine as it is, be its GPU real or simulated."""

from tests.cli.doctor import DoctorCase


class Doctor(DoctorCase):
    def test_the_known_answer_is_found(self):
        self.assertEqual(self.examine(), 0, self.output)
        for topic in "library", "driver", "device", "CUPTI", "LD_PRELOAD":
            self.assert_said(topic, "ok")
        self.assert_said("known answer", "ok", "5 kernels of 20 ms")
