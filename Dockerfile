FROM python:3.11-slim
RUN useradd --create-home cocoattr && install -d -o cocoattr /data
WORKDIR /src
COPY requirements.txt .
RUN pip install --no-cache-dir -r requirements.txt
COPY . .
RUN pip install --no-cache-dir -c requirements.txt '.[s3]'
USER cocoattr
WORKDIR /data
ENV COCOATTR_HOME=/data
