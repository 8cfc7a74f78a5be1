/* Prints the speech in a recording: embed talk.wav */
#include <gst/gst.h>

/* Adds the duration of each speech buffer to *speech_duration. A meta describes the buffer that it is on. */
static GstPadProbeReturn count_speech(GstPad *pad, GstPadProbeInfo *probe, gpointer speech_duration) {
  GstBuffer *buffer = GST_PAD_PROBE_INFO_BUFFER(probe);
  GstCustomMeta *meta = gst_buffer_get_custom_meta(buffer, "SpeechActivityMeta");
  gboolean is_speech = FALSE;

  if (meta && gst_structure_get_boolean(gst_custom_meta_get_structure(meta), "speech", &is_speech) && is_speech)
    *(GstClockTime *) speech_duration += GST_BUFFER_DURATION(buffer);
  return GST_PAD_PROBE_OK;
}

int main(int argc, char **argv) {
  gst_init(&argc, &argv);
  GError *error = NULL;
  GstElement *pipeline =
      gst_parse_launch("filesrc name=source ! decodebin ! audioconvert ! vadfilter name=vad ! fakesink", &error);
  if (error || argc != 2) {
    g_printerr("%s\n", error ? error->message : "usage: embed FILE");
    return 1;
  }
  g_autoptr(GstElement) vad = gst_bin_get_by_name(GST_BIN(pipeline), "vad");
  g_autoptr(GstPad) pad = gst_element_get_static_pad(vad, "src");
  g_autoptr(GstBus) bus = gst_element_get_bus(pipeline);
  GstClockTime speech_duration = 0;
  GstClockTime timestamp;
  gst_child_proxy_set(GST_CHILD_PROXY(pipeline), "source::location", argv[1], NULL);
  gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_BUFFER, count_speech, &speech_duration, NULL);

  /* Each message is posted as soon as its result is known. */
  gst_element_set_state(pipeline, GST_STATE_PLAYING);
  while (!error) {
    g_autoptr(GstMessage) message = gst_bus_timed_pop(bus, GST_CLOCK_TIME_NONE);
    const GstStructure *fields = gst_message_get_structure(message);
    if (GST_MESSAGE_TYPE(message) == GST_MESSAGE_EOS)
      break;
    if (GST_MESSAGE_TYPE(message) == GST_MESSAGE_ERROR)
      gst_message_parse_error(message, &error, NULL);
    if ((gst_message_has_name(message, "speech-start") || gst_message_has_name(message, "speech-end")) &&
        gst_structure_get_uint64(fields, "timestamp", &timestamp))
      g_print("%s at %" GST_TIME_FORMAT "\n", gst_structure_get_name(fields), GST_TIME_ARGS(timestamp));
  }
  gst_element_set_state(pipeline, GST_STATE_NULL);
  gst_object_unref(pipeline);
  if (error)
    g_printerr("%s\n", error->message);
  else
    g_print("%.2f s of speech\n", (double) speech_duration / GST_SECOND);
  return error != NULL;
}
