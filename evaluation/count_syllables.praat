# Prints the number of syllable nuclei by the method of de Jong and Wempe (2009): voiced intensity peaks that are at
# most 25 dB below the 0.99 quantile, and are followed by a dip of more than min_dip_db.
form Count syllables
    sentence audio_path
    positive min_dip_db 2
endform

sound = Read from file: audio_path$
pitch = To Pitch (ac): 0.02, 30, 4, "no", 0.03, 0.25, 0.01, 0.35, 0.25, 450
selectObject: sound
intensity = To Intensity: 50, 0, "yes"
reference_db = Get quantile: 0, 0, 0.99
peaks = To IntensityTier (peaks)
point_count = Get number of points

peak_count = 0
for index to point_count
    level_db = Get value at index: index
    if level_db > reference_db - 25
        peak_count += 1
        peak_level[peak_count] = level_db
        peak_time[peak_count] = Get time from index: index
    endif
endfor
peak_time[peak_count + 1] = Get end time

syllable_count = 0
for index to peak_count
    selectObject: intensity
    dip_db = Get minimum: peak_time[index], peak_time[index + 1], "none"
    selectObject: pitch
    frequency = Get value at time: peak_time[index], "Hertz", "linear"
    if peak_level[index] - dip_db > min_dip_db and frequency <> undefined
        syllable_count += 1
    endif
endfor
writeInfoLine: syllable_count
