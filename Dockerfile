FROM python:3.14-slim

ENV PYTHONUNBUFFERED=1 MEMPLANE_HOME=/data MEMPLANE_HOST=0.0.0.0 HF_HOME=/data/models

# For the audio track and the frames of a video.
RUN apt-get update && apt-get install -y --no-install-recommends ffmpeg \
    && rm -rf /var/lib/apt/lists/*

COPY requirements.txt /src/
RUN pip install --no-cache-dir -r /src/requirements.txt
COPY . /src
RUN pip install --no-cache-dir --no-deps /src \
    && useradd --uid 10001 memplane && install -d -o memplane -m 700 /data

USER 10001
EXPOSE 8000
CMD ["memplane", "serve"]
