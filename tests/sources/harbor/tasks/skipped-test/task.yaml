instruction: Write the word ready to /app/status.txt.
difficulty: easy
parser_name: pytest
max_agent_timeout_sec: 60
max_test_timeout_sec: 60
