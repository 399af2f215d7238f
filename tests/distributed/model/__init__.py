"""A model of jobs that knows their true answers, and nothing of how tracecp finds them.

python3 -m tests.distributed.model [NAME FOLDER] lists the jobs, or writes one's traces and answers.
A number for NAME is the seed of a random job.
"""
