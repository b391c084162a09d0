# From the checkout's top folder: docker build -f deploy/Dockerfile -t poolhouse .
FROM python:3.15-slim
RUN --mount=type=bind,target=/source pip install --no-cache-dir '/source[s3]'
RUN useradd --system --create-home poolhouse && install -d -o poolhouse -m 700 /data
USER poolhouse
ENV POOLHOUSE_HOME=/data PYTHONUNBUFFERED=1
VOLUME /data
EXPOSE 8000
ENTRYPOINT ["poolhouse"]
CMD ["serve", "--host", "0.0.0.0", "--processes", "2"]
