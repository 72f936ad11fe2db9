# A gateway for the Warden to start. Put your own program in place of the example.
#   docker build -f deploy/gateway/Dockerfile -t memplane-gateway .
FROM python:3.15-slim

COPY sdk /tmp/sdk
RUN pip install --no-cache-dir "/tmp/sdk[gateway]" && rm -r /tmp/sdk

COPY examples/swarm.py /app/gateway.py
USER nobody
CMD ["python", "-u", "/app/gateway.py", "--gateway"]
